-- The mapping gives a message 32,700 characters, less than one bulk ADD_PARTITION needs.
ALTER TABLE NOTIFICATION_LOG DROP COLUMN MESSAGE;
ALTER TABLE NOTIFICATION_LOG ADD COLUMN MESSAGE CLOB;

-- The counters behind the keys of all mapped tables.
CREATE TABLE SEQUENCE_TABLE (SEQUENCE_NAME varchar(255) PRIMARY KEY, NEXT_VAL bigint NOT NULL);

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URI;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.thrift.TBase;
import org.apache.thrift.TFieldIdEnum;
import org.apache.thrift.meta_data.FieldMetaData;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/**
 * Makes a new metastore log every type of event that it can, and prints the log as JSON lines.
 *
 * <p>Calls and structs are found by name, so that one source serves every version. See tests/events/record.
 */
@SuppressWarnings({"rawtypes", "unchecked"})
public class RecordEvents {
  private static final String DB = "sales";
  private static ThriftHiveMetastore.Client client;
  private static int hive;

  public static void main(String[] args) throws Exception {
    URI uri = new URI(System.getenv("HMS_TEST_URI"));
    hive = System.getenv("HMS_TEST_HIVE").charAt(0) - '0';
    TSocket socket = new TSocket(uri.getHost(), uri.getPort());
    socket.open();
    client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));

    client.create_database(struct("Database", "name", "Sales"));
    client.create_database(struct("Database", "name", "archive"));
    Database sales = client.get_database(DB);
    sales.putToParameters("team", "ops");
    client.alter_database(DB, sales);
    partitions();
    statistics();
    tables();
    constraints();
    client.create_function(struct("Function", "functionName", "shout", "dbName", DB, "className", "example.Shout",
        "ownerType", PrincipalType.USER, "functionType", FunctionType.JAVA));
    client.drop_function(DB, "shout");
    if (hive == 2) indexes();
    if (hive >= 3) transactions();
    if (hive >= 3) catalogs();
    client.drop_database("archive", true, true);

    NotificationEventRequest all = struct("NotificationEventRequest", "lastEvent", 0L, "maxEvents", 1000);
    for (NotificationEvent event : client.get_next_notification(all).getEvents()) {
      System.out.printf("{\"id\":%d,\"time\":%d,\"event_type\":%s,\"catalog\":%s,\"database\":%s,\"table\":%s,"
              + "\"format\":%s,\"message\":%s}%n",
          event.getEventId(), event.getEventTime(), quote(event.getEventType()), quote(get(event, "catName")),
          quote(event.getDbName()), quote(event.getTableName()), quote(event.getMessageFormat()), quote(event.getMessage()));
    }
  }

  /** The keys are in neither alphabetical nor hash order. */
  private static void partitions() throws Exception {
    client.create_table(table("Orders", "zone", "at"));
    client.add_partitions(list(partition("EU", "10:00"), partition("a/b", "é \"q\"")));
    client.add_partitions_req(struct("AddPartitionsRequest", "dbName", DB, "tblName", "orders",
        "parts", list(partition("EU", "10:00")), "ifNotExists", true));
    Partition first = client.get_partition(DB, "orders", list("EU", "10:00"));
    first.putToParameters("step", "1");
    client.alter_partition(DB, "orders", first);
    client.alter_partitions(DB, "orders", client.get_partitions(DB, "orders", (short) -1));
    first.setValues(list("eu", "10:00"));
    client.rename_partition(DB, "orders", list("EU", "10:00"), first);
    fire("orders", list("eu", "10:00"), "insertData", struct("InsertEventRequestData", "filesAdded", list(), "replace", true));
    if (hive >= 4) fire("orders", list("eu", "10:00"), "refreshEvent", true);
    if (hive >= 3) call("truncate_table", DB, "orders", list("zone=eu/at=10%3A00"));
    client.create_table(table("staging", "zone", "at"));
    client.exchange_partition(map("zone", "a/b", "at", "é \"q\""), DB, "orders", DB, "staging");
    client.drop_partition(DB, "staging", list("a/b", "é \"q\""), true);
  }

  private static void statistics() throws Exception {
    client.create_table(table("plain"));
    client.update_table_column_statistics(columnStatistics("plain", null));
    client.update_partition_column_statistics(columnStatistics("orders", "zone=eu/at=10%3A00"));
    if (hive >= 4) {
      call("delete_column_statistics_req", (Object) struct("DeleteColumnStatisticsRequest", "cat_name", "hive", "db_name", DB,
          "tbl_name", "plain", "col_names", list("id"), "engine", "hive", "tableLevel", true));
      call("delete_column_statistics_req", (Object) struct("DeleteColumnStatisticsRequest", "cat_name", "hive", "db_name", DB,
          "tbl_name", "orders", "col_names", list("id"), "engine", "hive", "part_names", list("zone=eu/at=10%3A00")));
    }
  }

  private static void tables() throws Exception {
    fire("plain", null, "insertData", struct("InsertEventRequestData", "filesAdded", list()));
    if (hive >= 4) fire("plain", null, "refreshEvent", true);
    if (hive >= 3) call("truncate_table", DB, "plain", null);
    Table orders = read("orders");
    orders.putToParameters("note", "\",\"table\":\"other\\");
    client.alter_table(DB, "orders", orders);
    orders.getSd().addToCols(new FieldSchema("added", "string", null));
    client.alter_table_with_cascade(DB, "orders", orders, true);
    orders.setTableName("Orders2");
    client.alter_table(DB, "orders", orders);
    orders = read("orders2");
    orders.setDbName("archive");
    client.alter_table(DB, "orders2", orders);

    // A map whose keys are lists makes Thrift's JSON invalid as JSON.
    Table skewed = table("skewed", "day");
    skewed.getSd().setSkewedInfo(
        new SkewedInfo(list("id"), list(list("1")), Collections.singletonMap(list("1"), "/skew")));
    client.create_table(skewed);
    client.append_partition(DB, "skewed", list("1"));
    client.drop_table(DB, "skewed", true);
  }

  private static void constraints() throws Exception {
    client.add_primary_key(struct("AddPrimaryKeyRequest", "primaryKeyCols", list(constraint("SQLPrimaryKey", "pk_name", "pk"))));
    client.add_foreign_key(struct("AddForeignKeyRequest", "foreignKeyCols", list((Object) struct("SQLForeignKey", "catName", "hive",
        "pktable_db", DB, "pktable_name", "plain", "pkcolumn_name", "id", "pk_name", "pk", "key_seq", 1,
        "fktable_db", DB, "fktable_name", "staging", "fkcolumn_name", "id", "fk_name", "fk"))));
    if (hive >= 3) {
      call("add_unique_constraint", (Object) struct("AddUniqueConstraintRequest", "uniqueConstraintCols",
          list(constraint("SQLUniqueConstraint", "uk_name", "uk"))));
      call("add_not_null_constraint", (Object) struct("AddNotNullConstraintRequest", "notNullConstraintCols",
          list(constraint("SQLNotNullConstraint", "nn_name", "nn"))));
      call("add_default_constraint", (Object) struct("AddDefaultConstraintRequest", "defaultConstraintCols",
          list(constraint("SQLDefaultConstraint", "dc_name", "dc"))));
      call("add_check_constraint", (Object) struct("AddCheckConstraintRequest", "checkConstraintCols",
          list(constraint("SQLCheckConstraint", "dc_name", "cc"))));
    }
    client.drop_constraint(struct("DropConstraintRequest", "dbname", DB, "tablename", "staging", "constraintname", "fk"));
  }

  private static void indexes() throws Exception {
    Table data = table("by_id_data");
    Object index = struct("Index", "indexName", "by_id", "dbName", DB, "origTableName", "plain",
        "indexTableName", "by_id_data", "sd", data.getSd(), "parameters", map());
    call("add_index", index, data);
    call("alter_index", DB, "plain", "by_id", index);
    call("drop_index_by_name", DB, "plain", "by_id", true);
  }

  private static void transactions() throws Exception {
    Table acid = table("acid", "day");
    acid.setTableType("MANAGED_TABLE");
    acid.setParameters(map("transactional", "true", "transactional_properties", "insert_only"));
    if (hive < 4) client.create_table(acid);
    else call("create_table_req", (Object) struct("CreateTableRequest", "table", acid,
        "processorCapabilities", list("HIVEMANAGEDINSERTWRITE")));
    client.append_partition(DB, "acid", list("1"));
    List<Long> open = client.open_txns(new OpenTxnRequest(2, "etl", "host")).getTxn_ids();
    call("allocate_table_write_ids",
        (Object) struct("AllocateTableWriteIdsRequest", "dbName", DB, "tableName", "acid", "txnIds", open));
    client.commit_txn(new CommitTxnRequest(open.get(0)));
    client.abort_txn(new AbortTxnRequest(open.get(1)));
    if (hive < 4) return;

    client.compact(struct("CompactionRequest", "dbname", DB, "tablename", "acid", "partitionname", "day=1",
        "type", CompactionType.MAJOR));
    Object work = get(call("find_next_compact2", (Object) struct("FindNextCompactRequest", "workerId", "w")), "ci");
    Object type = Enum.valueOf((Class) api("TxnType"), "COMPACTION");
    long compaction = client.open_txns(struct("OpenTxnRequest", "num_txns", 1, "user", "etl", "hostname", "host",
        "txn_type", type)).getTxn_ids().get(0);
    call("update_compactor_state", work, compaction);
    call("mark_compacted", work);
    client.commit_txn(struct("CommitTxnRequest", "txnid", compaction, "txn_type", type));
  }

  private static void catalogs() throws Exception {
    Object catalog = struct("Catalog", "name", "other", "locationUri", client.get_database(DB).getLocationUri() + "_other");
    call("create_catalog", (Object) struct("CreateCatalogRequest", "catalog", catalog));
    client.create_database(struct("Database", "name", DB, "catalogName", "other"));
    client.create_table(set(table("plain"), "catName", "other"));
    client.drop_database("@other#" + DB, true, true);
    call("drop_catalog", (Object) struct("DropCatalogRequest", "name", "other"));
    if (hive < 4) return;
    Object connector = struct("DataConnector", "name", "remote", "type", "derby", "url", "jdbc:derby:memory:none");
    call("create_dataconnector_req", (Object) struct("CreateDataConnectorRequest", "connector", connector));
  }

  private static Table table(String name, String... keys) throws Exception {
    Table table = struct("Table", "dbName", DB, "tableName", name, "owner", "etl", "tableType", "EXTERNAL_TABLE",
        "parameters", map("EXTERNAL", "TRUE", "external.table.purge", "true"), "sd", storage(), "partitionKeys", list());
    // Hive 3 truncates only managed tables.
    if (hive < 4) set(table, "tableType", "MANAGED_TABLE", "parameters", map());
    for (String key : keys) table.addToPartitionKeys(new FieldSchema(key, "string", null));
    return table;
  }

  private static Table read(String name) throws Exception {
    return client.get_table_req(new GetTableRequest(DB, name)).getTable();
  }

  private static StorageDescriptor storage() throws Exception {
    return struct("StorageDescriptor", "cols", list(new FieldSchema("id", "bigint", null)),
        "serdeInfo", struct("SerDeInfo", "parameters", map()));
  }

  private static Partition partition(String... values) throws Exception {
    return struct("Partition", "dbName", DB, "tableName", "orders", "values", list(values), "sd", storage());
  }

  private static ColumnStatistics columnStatistics(String table, String partition) throws Exception {
    ColumnStatisticsData data = ColumnStatisticsData.longStats(new LongColumnStatsData(0, 1));
    return struct("ColumnStatistics", "engine", "hive", "statsObj", list(new ColumnStatisticsObj("id", "bigint", data)),
        "statsDesc", struct("ColumnStatisticsDesc", "isTblLevel", partition == null, "dbName", DB, "tableName", table,
            "partName", partition));
  }

  private static Object constraint(String type, String nameField, String name) throws Exception {
    return struct(type, "catName", "hive", "table_db", DB, "table_name", "plain", "column_name", "id", "key_seq", 1,
        "default_value", "0", "check_expression", "id > 0", nameField, name);
  }

  private static void fire(String table, List<String> values, String field, Object data) throws Exception {
    client.fire_listener_event(struct("FireEventRequest", "successful", true, "dbName", DB, "tableName", table,
        "partitionVals", values, "data", struct("FireEventRequestData", field, data)));
  }

  private static Object call(String name, Object... arguments) throws Exception {
    for (Method method : client.getClass().getMethods()) {
      try {
        if (method.getName().equals(name)) return method.invoke(client, arguments);
      } catch (InvocationTargetException e) {
        throw (Exception) e.getCause();
      }
    }
    throw new NoSuchMethodException(name);
  }

  private static Class api(String name) throws Exception {
    return Class.forName("org.apache.hadoop.hive.metastore.api." + name);
  }

  private static <T> T struct(String type, Object... namesAndValues) throws Exception {
    return set((T) api(type).getConstructor().newInstance(), namesAndValues);
  }

  /** Leaves out the fields that this version lacks. */
  private static <T> T set(T struct, Object... namesAndValues) {
    for (int i = 0; i < namesAndValues.length; i += 2) {
      TFieldIdEnum field = field(struct, namesAndValues[i]);
      if (field != null) ((TBase) struct).setFieldValue(field, namesAndValues[i + 1]);
    }
    return struct;
  }

  private static Object get(Object struct, String name) {
    TFieldIdEnum field = field(struct, name);
    return field == null ? null : ((TBase) struct).getFieldValue(field);
  }

  private static TFieldIdEnum field(Object struct, Object name) {
    for (Object field : FieldMetaData.getStructMetaDataMap((Class) struct.getClass()).keySet()) {
      if (((TFieldIdEnum) field).getFieldName().equals(name)) return (TFieldIdEnum) field;
    }
    return null;
  }

  private static <T> List<T> list(T... items) {
    return new java.util.ArrayList<>(Arrays.asList(items));
  }

  private static Map<String, String> map(String... keysAndValues) {
    Map<String, String> map = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) map.put(keysAndValues[i], keysAndValues[i + 1]);
    return map;
  }

  private static String quote(Object text) {
    return text == null ? "null" : '"' + text.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}

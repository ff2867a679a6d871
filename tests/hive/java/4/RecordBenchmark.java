import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.messaging.MessageFactory;
import org.apache.thrift.TBase;
import org.apache.thrift.TSerializer;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/**
 * DIRECTORY PARTITIONS EVENTS: fills a new metastore, and saves its answers for benches/compare.
 *
 * <p>A file is a series of rows. A row is a label and a Thrift struct, each after its length.
 */
public class RecordBenchmark {
  private static final String DB = "bench";
  private static final int BUSY_TABLES = 5;
  private static final List<String> TYPES = List.of("bigint", "string", "double", "decimal(12,2)", "timestamp", "int");
  private static final String PARQUET = "org.apache.hadoop.hive.ql.io.parquet.";
  private static ThriftHiveMetastore.Client client;
  private static Path directory;

  public static void main(String[] args) throws Exception {
    URI uri = new URI(System.getenv("HMS_TEST_URI"));
    TSocket socket = new TSocket(uri.getHost(), uri.getPort());
    socket.open();
    client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    directory = Path.of(args[0]);
    client.create_database(new Database(DB, null, null, Map.of()));
    wideTable(Integer.parseInt(args[1]));
    busyTables(Integer.parseInt(args[2]));
  }

  private static void wideTable(int count) throws Exception {
    Table wide = create("wide");
    List<Partition> batch = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      batch.add(partition(wide, n));
      if (batch.size() == 500 || n == count - 1) {
        client.add_partitions(batch);
        batch.clear();
      }
    }
    save("table", List.of(client.get_table_req(new GetTableRequest(DB, "wide"))), result -> "wide");
    Table wider = wide.deepCopy();
    for (int copy = 1; copy < 10; copy++) wider.getSd().getCols().addAll(wide.getSd().getCols());
    wider.getParameters().compute("spark.sql.sources.schema", (key, schema) -> schema.repeat(10));
    save("table-tenfold", List.of(new GetTableResult(wider)), result -> "wide");

    List<Partition> partitions = client.get_partitions(DB, "wide", (short) -1);
    save("partitions", partitions, RecordBenchmark::label);

    List<Partition> tenfold = new ArrayList<>(), differing = new ArrayList<>();
    for (int copy = 0; copy < 10; copy++) {
      for (Partition original : partitions) {
        Partition later = original.deepCopy();
        String day = original.getValues().get(0), laterDay = "202" + copy + day.substring(4);
        later.getValues().set(0, laterDay);
        later.getSd().setLocation(original.getSd().getLocation().replace(day, laterDay));
        tenfold.add(later);
      }
    }
    save("partitions-tenfold", tenfold, RecordBenchmark::label);
    for (Partition original : partitions) {
      // The last column differs, so that a comparison with an earlier descriptor fails late.
      Partition own = original.deepCopy();
      own.getSd().getCols().getLast().setComment("version " + differing.size());
      differing.add(own);
    }
    save("partitions-differing", differing, RecordBenchmark::label);
  }

  /** Adds and then alters partitions one at a time, each in another table than the last. */
  private static void busyTables(int count) throws Exception {
    // Derby answers the server's own SQL for one partition by reading them all.
    client.setMetaConf("metastore.try.direct.sql", "false");
    List<Table> tables = new ArrayList<>();
    for (int n = 0; n < BUSY_TABLES; n++) tables.add(create("busy_" + n));
    long start = client.get_current_notificationEventId().getEventId();
    List<Partition> partitions = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      partitions.add(client.add_partition(partition(tables.get(n % BUSY_TABLES), n / BUSY_TABLES)));
    }
    save("busy-partitions", partitions, RecordBenchmark::label);
    for (Partition partition : partitions) {
      partition.putToParameters("numRows", partition.getParameters().get("numRows") + "1");
      client.alter_partition(DB, partition.getTableName(), partition);
    }
    saveEvents("add-events", start, count);
    saveEvents("alter-events", start + count, count);
  }

  /** Saves them as they are logged, with gzip, and then with the JSON that Hive compressed. */
  private static void saveEvents(String name, long after, int count) throws Exception {
    List<NotificationEvent> events = new ArrayList<>();
    while (events.size() < count) {
      NotificationEventRequest page = new NotificationEventRequest(after + events.size());
      page.setMaxEvents(Math.min(1000, count - events.size()));
      events.addAll(client.get_next_notification(page).getEvents());
    }
    save(name + "-gzip", events, NotificationEvent::getEventType);
    for (NotificationEvent event : events) {
      var deserializer = MessageFactory.getInstance(event.getMessageFormat()).getDeserializer();
      event.setMessage(deserializer.deSerializeGenericString(event.getMessage()));
      event.setMessageFormat("json-0.2");
    }
    save(name, events, NotificationEvent::getEventType);
  }

  /** A Parquet table of 30 columns, with the copy of its schema that Spark keeps in a property. */
  private static Table create(String name) throws Exception {
    StorageDescriptor storage = new StorageDescriptor();
    StringJoiner schema = new StringJoiner(",", "{\"type\":\"struct\",\"fields\":[", "]}");
    List<FieldSchema> columns = new ArrayList<>();
    for (int n = 0; n < 30; n++) {
      columns.add(new FieldSchema("column_name_%02d".formatted(n), TYPES.get(n % TYPES.size()), null));
    }
    columns.addAll(List.of(new FieldSchema("pday", "string", null), new FieldSchema("hour", "string", null)));
    for (FieldSchema column : columns) {
      schema.add("{\"name\":\"%s\",\"type\":\"%s\",\"nullable\":true,\"metadata\":{}}"
          .formatted(column.getName(), column.getType()));
    }
    storage.setCols(columns.subList(0, 30));
    storage.setInputFormat(PARQUET + "MapredParquetInputFormat");
    storage.setOutputFormat(PARQUET + "MapredParquetOutputFormat");
    storage.setNumBuckets(-1);
    storage.setSerdeInfo(new SerDeInfo(null, PARQUET + "serde.ParquetHiveSerDe", Map.of("serialization.format", "1")));
    Map<String, String> parameters =
        Map.of("EXTERNAL", "TRUE", "spark.sql.sources.schema", schema.toString(), "spark.sql.create.version", "4.0.1");
    client.create_table(
        new Table(name, DB, "etl", 0, 0, 0, storage, columns.subList(30, 32), parameters, null, null, "EXTERNAL_TABLE"));
    return client.get_table_req(new GetTableRequest(DB, name)).getTable();
  }

  private static Partition partition(Table table, int n) {
    StorageDescriptor storage = table.getSd().deepCopy();
    storage.unsetLocation();
    List<String> values = List.of(String.valueOf(20200000 + n / 24), "%02d".formatted(n % 24));
    var parameters = new HashMap<>(Map.of("numRows", String.valueOf(n * 977), "numFiles", "0", "totalSize", "0"));
    return new Partition(values, DB, table.getTableName(), 0, 0, storage, parameters);
  }

  private static String label(Partition partition) {
    List<String> values = partition.getValues();
    return "%s/pday=%s/hour=%s".formatted(partition.getTableName(), values.get(0), values.get(1));
  }

  private static <T extends TBase<?, ?>> void save(String name, List<T> rows, Function<T, String> label) throws Exception {
    TSerializer serializer = new TSerializer();
    try (var file = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(directory.resolve(name))))) {
      for (T row : rows) {
        for (byte[] part : List.of(label.apply(row).getBytes(UTF_8), serializer.serialize(row))) {
          file.writeInt(part.length);
          file.write(part);
        }
      }
    }
  }
}

import static java.util.Arrays.asList;
import static java.util.Collections.singletonMap;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;

/** URI write|read DATABASE: writes a table and a partition with many fields set, and prints them as stored. */
public class RoundTrip {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    conf.set("hive.metastore.uris", args[0]);
    HiveMetaStoreClient client = new HiveMetaStoreClient(conf);
    String database = args[2];
    if (args[1].equals("write")) {
      write(client, database);
    }
    Table table = client.getTable(database, "rich");
    Partition partition = client.getPartition(database, "rich", asList("a/b"));
    table.setParameters(stable(table.getParameters()));
    partition.setParameters(stable(partition.getParameters()));
    System.out.println(table + "\n" + partition);
    System.exit(0);
  }

  /** Sorted, and without the time that the server may set on any alter. */
  private static Map<String, String> stable(Map<String, String> parameters) {
    Map<String, String> sorted = new TreeMap<>(parameters);
    sorted.remove("transient_lastDdlTime");
    return sorted;
  }

  private static void write(HiveMetaStoreClient client, String database) throws Exception {
    SerDeInfo serde = new SerDeInfo("label", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", singletonMap("field.delim", "\t"));
    // Fields from Hive 3 on, which the model does not have.
    for (int id = 4; id <= 6 && serde.fieldForId(id) != null; id++) {
      serde.setFieldValue(serde.fieldForId(id), "serde field " + id);
    }
    StorageDescriptor storage = new StorageDescriptor(
        asList(new FieldSchema("id", "bigint", "a \u00e9 comment"), new FieldSchema("s", "struct<A:int>", null)),
        null, "in.Format", "out.Format", true, 4, serde, asList("id"), asList(new Order("id", 0)), singletonMap("sd", "x"));
    storage.setSkewedInfo(new SkewedInfo(asList("id"), asList(asList("1")), singletonMap(asList("1"), "/skewed")));
    storage.setStoredAsSubDirectories(true);

    Table table = new Table("rich", database, "owner", 0, 1234, 7, storage, asList(new FieldSchema("k", "string", "key")),
        parameters(), null, null, "EXTERNAL_TABLE");
    table.putToParameters("EXTERNAL", "TRUE");
    table.setRewriteEnabled(true);
    if (table.fieldForId(18) != null) {
      table.setFieldValue(table.fieldForId(18), PrincipalType.ROLE);
    }
    client.createTable(table);
    client.add_partition(new Partition(asList("a/b"), database, "rich", 0, 4321, storage, parameters()));
    // The server adds file counts on a partition's first alter, whichever client sends it.
    client.alter_partitions(database, "rich", asList(client.getPartition(database, "rich", asList("a/b"))));
  }

  private static Map<String, String> parameters() {
    Map<String, String> parameters = new HashMap<>();
    parameters.put("edited", "no");
    parameters.put("MixedCase", "");
    return parameters;
  }
}

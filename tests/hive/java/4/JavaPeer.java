import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.hive.metastore.api.NotificationEvent;
import org.apache.hadoop.hive.metastore.api.Partition;
import org.apache.hadoop.hive.metastore.messaging.MessageFactory;
import org.apache.hadoop.hive.metastore.utils.FileUtils;
import org.apache.thrift.TBase;
import org.apache.thrift.TDeserializer;

/**
 * Hive's side of benches/compare. Reads lines of {@code events FILE}, {@code objects FILE} or
 * {@code heap FILE}, for files of {@link RecordBenchmark}, and answers each with one line: a figure,
 * and then what it decoded.
 */
public class JavaPeer {
  private static final Map<String, List<NotificationEvent>> LOGS = new HashMap<>();

  public static void main(String[] args) throws Exception {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; ) {
      String[] command = line.split(" ", 2);
      System.out.println(command[0].equals("heap") ? heap(command[1]) : events(command[1], command[0].equals("objects")));
    }
  }

  /** Nanoseconds to name each event's partition before and after, which differ in a rename. */
  private static String events(String file, boolean fromObjects) throws Exception {
    if (!LOGS.containsKey(file)) LOGS.put(file, load(file, NotificationEvent::new));
    List<NotificationEvent> events = LOGS.get(file);
    var deserializer = MessageFactory.getInstance(events.getFirst().getMessageFormat()).getDeserializer();
    List<String> names = new ArrayList<>();
    long start = System.nanoTime();
    for (NotificationEvent event : events) {
      var message = deserializer.getAlterPartitionMessage(event.getMessage());
      // The message's map spares Java the decoding of the table and the old partition.
      List<String> keys =
          fromObjects
              ? message.getTableObj().getPartitionKeys().stream().map(key -> key.getName()).toList()
              : List.copyOf(message.getKeyValues().keySet());
      List<String> before =
          fromObjects ? message.getPtnObjBefore().getValues() : List.copyOf(message.getKeyValues().values());
      names.add(event.getTableName());
      names.add(FileUtils.makePartName(keys, before));
      names.add(FileUtils.makePartName(keys, message.getPtnObjAfter().getValues()));
    }
    return (System.nanoTime() - start) + " " + String.join(" ", names);
  }

  /** Bytes of live heap for each decoded partition. */
  private static String heap(String file) throws Exception {
    List<String> locations = load(file, Partition::new).stream().map(it -> it.getSd().getLocation()).toList();
    List<List<Partition>> held = new ArrayList<>();
    long before = liveHeap();
    for (int copy = 0; copy < 10; copy++) held.add(load(file, Partition::new));
    double each = (double) (liveHeap() - before) / held.size() / locations.size();
    Reference.reachabilityFence(held);
    return each + " " + String.join(" ", locations);
  }

  private static long liveHeap() {
    // The serial collector leaves some garbage in place in three of four full collections.
    long least = Long.MAX_VALUE;
    for (int collection = 0; collection < 4; collection++) {
      System.gc();
      least = Math.min(least, ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    }
    return least;
  }

  private static <T extends TBase<?, ?>> List<T> load(String file, Supplier<T> empty) throws Exception {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(Path.of(file)));
    TDeserializer deserializer = new TDeserializer();
    List<T> rows = new ArrayList<>();
    while (bytes.hasRemaining()) {
      int label = bytes.getInt(), length = bytes.position(bytes.position() + label).getInt();
      rows.add(empty.get());
      deserializer.deserialize(rows.getLast(), bytes.array(), bytes.position(), length);
      bytes.position(bytes.position() + length);
    }
    return rows;
  }
}

import java.io.FileOutputStream;
import java.io.PrintStream;
import java.util.concurrent.locks.ReentrantLock;
import javassist.ClassPool;
import javassist.CtClass;
import javassist.CtMethod;
import org.apache.hadoop.hive.metastore.HiveMetaStore;

/**
 * Runs Hive's stock main on the loopback address. Arguments: Hive version, port, log file.
 *
 * <p>Hive 2.3 and 3.1, and 4 over HTTP, listen on every interface and have no setting against it. Patching just the
 * methods that open the socket keeps the rest of the launcher (SASL, TLS, protocols) Hive's own.
 */
public class Metastore {
  public static final ReentrantLock TURN = new ReentrantLock(true);
  private static final PrintStream STDOUT = System.out;

  public static void main(String[] args) throws Exception {
    PrintStream stderr = System.err;
    PrintStream log = new PrintStream(new FileOutputStream(args[2], true), true);
    System.setOut(log);
    System.setErr(log);
    try {
      confineThrift(args[0].equals("2.3")
          ? "org.apache.hadoop.hive.common.auth.HiveAuthUtils"
          : "org.apache.hadoop.hive.metastore.utils.SecurityUtils");
      if (args[0].equals("4")) confineJetty();
      if (!Boolean.getBoolean("concurrent")) takeTurns();
      HiveMetaStore.main(new String[] {"-p", args[1]});
    } catch (Throwable e) {
      e.printStackTrace();
      stderr.println("the metastore failed: " + e);
      // Hive's threads would keep the JVM alive.
      System.exit(1);
    }
  }

  /** Called by the patched methods when the socket is open and only the accept loop is left to run. */
  public static void announce(int port) {
    STDOUT.println("ready on port " + port);
  }

  private static void confineThrift(String socketFactory) throws Exception {
    CtClass factory = ClassPool.getDefault().get(socketFactory);
    for (String name : new String[] {"getServerSocket", "getServerSSLSocket"}) {
      // The first parameter is the host.
      for (CtMethod method : factory.getDeclaredMethods(name)) method.insertBefore("$1 = \"127.0.0.1\";");
    }
    factory.toClass();
    prepend("org.apache.thrift.server.TThreadPoolServer", "serve",
        "Metastore.announce(((org.apache.thrift.transport.TServerSocket) serverTransport_).getServerSocket().getLocalPort());");
  }

  private static void confineJetty() throws Exception {
    prepend("org.eclipse.jetty.server.ServerConnector", "open", "setHost(\"127.0.0.1\");");
    prepend("org.eclipse.jetty.server.Server", "join", "Metastore.announce(getURI().getPort());");
  }

  /** Derby's readers wait for row locks, so concurrent calls deadlock even on unrelated tables. */
  private static void takeTurns() throws Exception {
    CtClass handler = ClassPool.getDefault().get("org.apache.hadoop.hive.metastore.RetryingHMSHandler");
    CtMethod invoke = handler.getDeclaredMethod("invokeInternal");
    invoke.insertBefore("Metastore.TURN.lock();");
    invoke.insertAfter("Metastore.TURN.unlock();", /* asFinally= */ true);
    handler.toClass();
  }

  private static void prepend(String className, String method, String code) throws Exception {
    CtClass c = ClassPool.getDefault().get(className);
    c.getMethod(method, "()V").insertBefore(code);
    c.toClass();
  }
}

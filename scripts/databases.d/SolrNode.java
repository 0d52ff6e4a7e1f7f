import org.apache.solr.embedded.JettyConfig;
import org.apache.solr.embedded.JettySolrRunner;

/** One standalone Solr node in Jetty, on loopback. Arguments: the Solr home and the port. */
public final class SolrNode {
  public static void main(String[] arguments) throws Exception {
    JettyConfig config =
        JettyConfig.builder().setPort(Integer.parseInt(arguments[1])).setContext("/solr").build();
    new JettySolrRunner(arguments[0], config).start();
    Thread.currentThread().join();
  }
}

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.concurrent.Future;
import net.spy.memcached.AddrUtil;
import net.spy.memcached.MemcachedClient;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.DBException;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

/** Connects YCSB's core to spymemcached, for where YCSB's release is not installed. */
public final class MemcachedBinding extends DB {
  private MemcachedClient client;

  @Override
  public void init() throws DBException {
    String hosts = getProperties().getProperty("memcached.hosts");
    if (hosts == null) {
      throw new DBException("set memcached.hosts to HOST:PORT");
    }
    try {
      client = new MemcachedClient(AddrUtil.getAddresses(hosts));
    } catch (IOException cause) {
      throw new DBException(cause);
    }
  }

  @Override
  public void cleanup() {
    client.shutdown();
  }

  @Override
  public Status read(String table, String key, Set<String> fields, Map<String, ByteIterator> into) {
    Object record = client.get(table + '-' + key);
    if (record == null) {
      return Status.NOT_FOUND;
    }
    into.put("record", new StringByteIterator(record.toString()));
    return Status.OK;
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    return outcome(client.set(table + '-' + key, 0, StringByteIterator.getStringMap(values).toString()));
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    return insert(table, key, values);
  }

  @Override
  public Status delete(String table, String key) {
    return outcome(client.delete(table + '-' + key));
  }

  @Override
  public Status scan(
      String table, String key, int count, Set<String> fields,
      Vector<HashMap<String, ByteIterator>> into) {
    return Status.NOT_IMPLEMENTED;
  }

  private static Status outcome(Future<Boolean> reply) {
    try {
      return reply.get() ? Status.OK : Status.ERROR;
    } catch (Exception cause) {
      return Status.ERROR;
    }
  }
}

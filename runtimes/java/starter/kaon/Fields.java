package kaon;

import java.util.List;
import java.util.Map;

/** Names with values that may repeat. As a map, it has each name's first value. */
public interface Fields<V> extends Map<String, V> {
    /** Every value of a name; none if it is absent. */
    List<V> all(String name);
}

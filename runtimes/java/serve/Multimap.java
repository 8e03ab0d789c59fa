package kaon.serve;

import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kaon.Fields;

/** Queries, forms and headers. Handlers can only read them. */
class Multimap<V> extends AbstractMap<String, V> implements Fields<V> {
    private final Map<String, List<V>> values = new LinkedHashMap<>();

    void add(String name, V value) {
        values.computeIfAbsent(name, absent -> new ArrayList<>(1)).add(value);
    }

    @Override
    public List<V> all(String name) {
        return Collections.unmodifiableList(values.getOrDefault(name, List.of()));
    }

    @Override
    public boolean containsKey(Object name) {
        return name instanceof String text && !all(text).isEmpty();
    }

    @Override
    public V get(Object name) {
        return containsKey(name) ? all((String) name).get(0) : null;
    }

    @Override
    public Set<Entry<String, V>> entrySet() {
        Map<String, V> single = new LinkedHashMap<>();
        for (String name : values.keySet()) {
            single.put(name, get(name));
        }
        return Collections.unmodifiableMap(single).entrySet();
    }

    static final class Headers extends Multimap<String> {
        void addLine(String line) {
            int colon = line.indexOf(':');
            if (colon > 0) {
                add(Media.lowerCase(line.substring(0, colon)), line.substring(colon + 1).trim());
            }
        }

        @Override
        public List<String> all(String name) {
            return super.all(Media.lowerCase(name));
        }

        @Override
        public String get(Object name) {
            if (!containsKey(name)) {
                return null;
            }
            String separator = "cookie".equalsIgnoreCase((String) name) ? "; " : ", ";
            return String.join(separator, all((String) name));
        }
    }
}

import java.util.Map;
import kaon.Context;
import kaon.Event;

public class Main {
    public static Object handler(Event event, Context context) {
        return Map.of("hello", event.query().getOrDefault("name", "world"));
    }
}

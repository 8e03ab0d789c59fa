package kaon.serve;

import java.util.Map;

/** The agent's `load`. Its variables and folder were set before the JVM started. */
record Order(String style, String name, String namespace, int revision, String runtime,
        long memory, String callSocket, String callToken) {

    static Order of(Map<?, ?> load) {
        Map<?, ?> function = (Map<?, ?>) load.get("function");
        Map<?, ?> call = load.get("call") instanceof Map<?, ?> given ? given : Map.of();
        return new Order(
                (String) load.get("style"),
                (String) function.get("name"),
                (String) function.get("namespace"),
                ((Number) function.get("revision")).intValue(),
                (String) function.get("runtime"),
                ((Number) function.get("memory")).longValue(),
                (String) call.get("socket"),
                (String) call.get("token"));
    }
}

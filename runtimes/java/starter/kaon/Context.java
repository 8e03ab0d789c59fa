package kaon;

import java.time.Instant;
import java.util.logging.Logger;

/** Describes one call, and the function that takes it. */
public interface Context {
    String functionName();

    String namespace();

    int revision();

    String runtime();

    /** In bytes. */
    long memoryLimit();

    /** The trigger's name; null for {@code kaon call}. */
    String trigger();

    /** The function that made this call; null if none did. */
    String caller();

    String requestId();

    /** When the call times out. */
    Instant deadline();

    /** Prints from INFO up, and ties its lines to this call from any thread. */
    Logger logger();

    /**
     * Calls another function of the namespace, named NAME or NAME@REVISION. Data is sent as a reply
     * would be, and the result is parsed like {@link Event#data()}.
     *
     * @throws CallException if the status is 400 or more
     */
    Object call(String name, Object data);

    /** The same, with the result read like {@link Event#data(Class)}. */
    <T> T call(String name, Object data, Class<T> type);
}

package kaon;

/** What set a call off. Every build supplies this package; a copy is for editors and tests. */
public interface Event {
    /** The exact bytes. */
    byte[] body();

    /** The body, by its charset or as UTF-8. */
    String text();

    /**
     * The body, parsed by its content type: JSON as maps, lists, strings, numbers, booleans and
     * null; text as a String; a form as {@link Fields}; any other type as the bytes.
     *
     * @throws BadRequestException if the body is malformed
     */
    Object data();

    /**
     * The body, read as JSON into a record, or a class with a constructor that takes nothing.
     *
     * @throws BadRequestException if the body is malformed or does not fit
     */
    <T> T data(Class<T> type);

    String method();

    /** As the caller wrote it: not decoded, and without the query. */
    String path();

    Fields<String> query();

    /** The values of the route's {templates}. */
    Fields<String> params();

    /** Found by a name in any case. Repeated values are joined, as HTTP defines. */
    Fields<String> headers();

    /** This and the next four are CloudEvents attributes. */
    String id();

    String source();

    String type();

    String time();

    /** May be null. */
    String subject();

    /** Null unless the event is from a queue. */
    String topic();

    /** Null unless the event is from a queue. */
    String key();

    /** Which try this is, from 1. */
    int attempt();
}

package kaon;

/** Left uncaught, this becomes a 400 reply with its message. */
public class BadRequestException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    public BadRequestException(String message) {
        super(message);
    }
}

package kaon;

/** A file from a multipart form. */
public interface Upload {
    String filename();

    String contentType();

    byte[] body();
}

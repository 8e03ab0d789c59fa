package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** HTTP/1.1 messages to and from the router, whose own have one fixed form. */
final class Wire implements Closeable {
    static final byte[] NOTHING = {};

    private static final int READ_SIZE = 8 << 10;
    // The JDK copies through a native buffer as large as the transfer, and keeps it for the thread.
    private static final int LARGEST_TRANSFER = 64 << 10;

    private final SocketChannel socket;
    private final ByteBuffer input = ByteBuffer.allocate(READ_SIZE).flip();

    Wire(SocketChannel socket) {
        this.socket = socket;
    }

    Head readHead() throws IOException {
        String firstLine = readLine();
        Multimap.Headers headers = new Multimap.Headers();
        for (String line = readLine(); !line.isEmpty(); line = readLine()) {
            headers.addLine(line);
        }
        return new Head(firstLine, headers);
    }

    byte[] readBody(Head head) throws IOException {
        String length = head.header("content-length");
        if (length != null) {
            return readExactly(Integer.parseInt(length));
        }
        if (head.header("transfer-encoding") == null) {
            return NOTHING;
        }
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (int size = -1; size != 0; readLine()) {
            size = Integer.parseInt(readLine(), 16);
            body.write(readExactly(size));
        }
        return body.toByteArray();
    }

    private String readLine() throws IOException {
        ByteArrayOutputStream start = null; // of a line that spans reads
        while (true) {
            int from = input.position();
            int end = from;
            while (end < input.limit() && input.get(end) != '\n') {
                end++;
            }
            boolean complete = end < input.limit();
            input.position(complete ? end + 1 : end);
            if (complete && start == null) {
                return new String(input.array(), from, end - from - 1, UTF_8);
            }
            if (start == null && end > from) {
                start = new ByteArrayOutputStream();
            }
            if (start != null) {
                start.write(input.array(), from, end - from);
            }
            if (complete) {
                return new String(start.toByteArray(), 0, start.size() - 1, UTF_8);
            }
            receive(input.clear());
            input.flip();
        }
    }

    private byte[] readExactly(int length) throws IOException {
        byte[] data = new byte[length];
        int filled = Math.min(length, input.remaining());
        input.get(data, 0, filled);
        while (filled < length) {
            filled += receive(window(data, filled));
        }
        return data;
    }

    private int receive(ByteBuffer space) throws IOException {
        int count = socket.read(space);
        if (count < 0) {
            throw new EOFException("the connection was closed");
        }
        return count;
    }

    private static ByteBuffer window(byte[] data, int from) {
        return ByteBuffer.wrap(data, from, Math.min(data.length - from, LARGEST_TRANSFER));
    }

    void write(String before, byte[] data, String after) throws IOException {
        Thread.interrupted(); // left set by the function, this would close the socket
        byte[] head = before.getBytes(UTF_8);
        byte[] tail = after.getBytes(UTF_8);
        if (data.length <= LARGEST_TRANSFER) {
            ByteBuffer whole = ByteBuffer.allocate(head.length + data.length + tail.length);
            send(whole.put(head).put(data).put(tail).array());
        } else {
            send(head);
            send(data);
            send(tail);
        }
    }

    private void send(byte[] data) throws IOException {
        int sent = 0;
        while (sent < data.length) {
            sent += socket.write(window(data, sent));
        }
    }

    /** During a call the router sends nothing but the end of its side. */
    boolean peerHasGone() throws IOException {
        Thread.interrupted();
        socket.configureBlocking(false);
        int count = socket.read(input.compact());
        input.flip();
        socket.configureBlocking(true);
        return count < 0;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}

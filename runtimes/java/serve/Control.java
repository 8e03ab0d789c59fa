package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.Map;

/** The control socket to the agent: one JSON object on each line. */
final class Control {
    private final BufferedReader input;
    private final OutputStream output;

    Control() throws ReflectiveOperationException {
        FileDescriptor socket = Descriptors.control();
        input = new BufferedReader(new InputStreamReader(new FileInputStream(socket), UTF_8));
        output = new FileOutputStream(socket);
    }

    void send(Map<String, String> message) throws IOException {
        output.write((JsonWriter.write(message) + "\n").getBytes(UTF_8));
    }

    /** Waits for a message of that type. Ends the process if the agent has gone. */
    Map<?, ?> receive(String type) {
        while (true) {
            Map<?, ?> message = (Map<?, ?>) JsonReader.read(nextLine());
            if (type.equals(message.get("type"))) {
                return message;
            }
        }
    }

    void exitWhenClosed() {
        while (true) {
            nextLine();
        }
    }

    private String nextLine() {
        String line;
        try {
            line = input.readLine();
        } catch (IOException reset) {
            line = null;
        }
        if (line == null) {
            Runtime.getRuntime().halt(0); // the function's threads must not keep it alive
        }
        return line;
    }
}

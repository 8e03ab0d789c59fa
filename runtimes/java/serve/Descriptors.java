package kaon.serve;

import java.io.FileDescriptor;
import java.lang.reflect.Constructor;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.spi.SelectorProvider;

/**
 * The two inherited sockets. Java's API reaches no descriptor above 2, so this does what
 * System.inheritedChannel() does for 0; the jar's manifest opens the packages. Child processes get
 * neither, because the JVM closes all but 0, 1 and 2 for them.
 */
final class Descriptors {
    private static final int CONTROL = 3;
    private static final int LISTENER = 4;

    private Descriptors() {}

    static FileDescriptor control() throws ReflectiveOperationException {
        return numbered(CONTROL);
    }

    static ServerSocketChannel listener() throws ReflectiveOperationException {
        Constructor<?> constructor = Class.forName("sun.nio.ch.ServerSocketChannelImpl")
                .getDeclaredConstructor(SelectorProvider.class, ProtocolFamily.class,
                        FileDescriptor.class, boolean.class);
        constructor.setAccessible(true);
        return (ServerSocketChannel) constructor.newInstance(
                SelectorProvider.provider(), StandardProtocolFamily.UNIX, numbered(LISTENER), true);
    }

    private static FileDescriptor numbered(int number) throws ReflectiveOperationException {
        Constructor<FileDescriptor> constructor =
                FileDescriptor.class.getDeclaredConstructor(int.class);
        constructor.setAccessible(true);
        return constructor.newInstance(number);
    }
}

package kaon.builder;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;
import kaon.builder.Builder.Failure;
import org.w3c.dom.Document;
import org.w3c.dom.Node;

/** Maven and the JVM ignore the usual proxy and CA variables. This puts them in their terms. */
final class MachineSettings {
    private static final List<String> CA_VARIABLES =
            List.of("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS");

    private record Proxy(String protocol, String host, int port, String user) {}

    private MachineSettings() {}

    static List<String> mavenArguments() throws Exception {
        List<String> arguments = new ArrayList<>();
        if (!proxies().isEmpty()) {
            arguments.addAll(List.of("--global-settings", writeSettings().toString()));
        }
        arguments.addAll(words(Builder.variable("MAVEN_ARGS"), "\\s+"));
        return arguments;
    }

    /** The machine's own options come last, and win. */
    static List<String> jvmOptions() throws Exception {
        long heap = Long.parseLong(Builder.variable("KAON_BUILD_MEMORY")) / 2;
        List<String> options = new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-Xmx" + heap,
                "-XX:-UsePerfData", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + Builder.SCRATCH,
                "-Duser.home=" + Builder.variable("HOME")));
        Set<Certificate> authorities = namedAuthorities();
        if (!authorities.isEmpty()) {
            options.add("-Djavax.net.ssl.trustStore=" + writeTrustStore(authorities));
        }
        for (Proxy proxy : proxies()) { // for plugins that fetch things themselves
            options.add("-D" + proxy.protocol() + ".proxyHost=" + proxy.host());
            options.add("-D" + proxy.protocol() + ".proxyPort=" + proxy.port());
            options.add("-Dhttp.nonProxyHosts=" + directHosts());
        }
        options.add(Builder.variable("MAVEN_OPTS"));
        return options;
    }

    private static List<String> words(String text, String separator) {
        return List.of(text.split(separator)).stream().filter(word -> !word.isEmpty()).toList();
    }

    private static String inEitherCase(String name) {
        String value = Builder.variable(name);
        return value.isEmpty() ? Builder.variable(name.toUpperCase(Locale.ROOT)) : value;
    }

    private static List<Proxy> proxies() throws Failure {
        List<Proxy> proxies = new ArrayList<>();
        for (String protocol : List.of("https", "http")) {
            String address = inEitherCase(protocol + "_proxy");
            if (address.isEmpty() && inEitherCase("all_proxy").startsWith("http")) {
                address = inEitherCase("all_proxy");
            }
            if (!address.isEmpty()) {
                proxies.add(parseProxy(protocol, address));
            }
        }
        return proxies;
    }

    private static Proxy parseProxy(String protocol, String address) throws Failure {
        try {
            URI url = new URI(address.contains("://") ? address : "http://" + address)
                    .parseServerAuthority();
            int port = url.getPort() < 0 ? 80 : url.getPort();
            return new Proxy(protocol, url.getHost(), port, url.getUserInfo());
        } catch (URISyntaxException error) { // its whole message would show a password
            throw new Failure(protocol + "_proxy is not a valid URL: " + error.getReason());
        }
    }

    /** A name in no_proxy stands for those below it too. */
    private static String directHosts() {
        List<String> patterns = new ArrayList<>();
        for (String host : words(inEitherCase("no_proxy"), "[,\\s]+")) {
            String domain = host.replaceFirst("^\\*?\\.", "");
            patterns.addAll(List.of(domain, "*." + domain));
        }
        return String.join("|", patterns);
    }

    /** Maven's global settings, with the proxies added. The user's settings come before them. */
    private static Path writeSettings() throws Exception {
        var parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        Path global = globalSettings();
        Document settings = global == null ? parser.newDocument() : parser.parse(global.toFile());
        Node top = global == null
                ? add(settings, settings, "settings")
                : settings.getDocumentElement();
        Node proxies = settings.getElementsByTagName("proxies").item(0);
        if (proxies == null) {
            proxies = add(settings, top, "proxies");
        }
        for (Proxy proxy : proxies()) {
            describe(settings, add(settings, proxies, "proxy"), proxy);
        }
        Path file = Builder.SCRATCH.resolve("settings.xml");
        TransformerFactory.newInstance().newTransformer()
                .transform(new DOMSource(settings), new StreamResult(file.toFile()));
        return file;
    }

    private static Path globalSettings() throws IOException {
        for (String folder : words(Builder.variable("PATH"), ":")) {
            Path program = Path.of(folder, "mvn");
            if (Files.isExecutable(program)) {
                Path file = program.toRealPath().getParent().resolveSibling("conf/settings.xml");
                return Files.exists(file) ? file : null;
            }
        }
        return null;
    }

    private static void describe(Document settings, Node node, Proxy proxy) {
        add(settings, node, "id").setTextContent(proxy.protocol() + "_proxy");
        add(settings, node, "protocol").setTextContent(proxy.protocol());
        add(settings, node, "host").setTextContent(proxy.host());
        add(settings, node, "port").setTextContent(Integer.toString(proxy.port()));
        add(settings, node, "nonProxyHosts").setTextContent(directHosts());
        if (proxy.user() != null) {
            String[] login = proxy.user().split(":", 2);
            add(settings, node, "username").setTextContent(login[0]);
            add(settings, node, "password").setTextContent(login.length > 1 ? login[1] : "");
        }
    }

    private static Node add(Document document, Node parent, String name) {
        return parent.appendChild(document.createElement(name));
    }

    private static Set<Certificate> namedAuthorities() throws IOException, Failure {
        Set<Certificate> authorities = new LinkedHashSet<>();
        for (String file : CA_VARIABLES.stream().map(Builder::variable).distinct().toList()) {
            if (Files.isRegularFile(Path.of(file))) {
                try (InputStream input = Files.newInputStream(Path.of(file))) {
                    authorities.addAll(
                            CertificateFactory.getInstance("X.509").generateCertificates(input));
                } catch (CertificateException error) {
                    throw new Failure("cannot read the certificates in " + file + ": " + error);
                }
            }
        }
        return authorities;
    }

    /** With the JDK's own authorities. In the JKS format, reading them takes no password. */
    private static Path writeTrustStore(Set<Certificate> authorities)
            throws IOException, GeneralSecurityException {
        var usual = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        usual.init((KeyStore) null);
        authorities.addAll(
                List.of(((X509TrustManager) usual.getTrustManagers()[0]).getAcceptedIssuers()));

        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate authority : authorities) {
            store.setCertificateEntry("authority-" + store.size(), authority);
        }
        Path file = Builder.SCRATCH.resolve("authorities.jks");
        try (OutputStream output = Files.newOutputStream(file)) {
            store.store(output, new char[0]);
        }
        return file;
    }
}

package kaon.builder;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import kaon.builder.Builder.Failure;
import kaon.builder.Builder.Unit;

/**
 * A Maven project. The layer holds the libraries, and for each module a list of what it needs: one
 * path from the top of the source on each line, either a library or another module's classes.
 */
final class Maven {
    private static final String LIST_CLASS_PATH =
            "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath";
    private static final String CLASS_PATH = "kaon.classpath";
    private static final Pattern USES_OUR_TYPES = Pattern.compile("\\bkaon\\.[A-Z*]");
    /** What Maven says after an error, which would push the error out of the deploy's message. */
    private static final Pattern ADVICE = Pattern.compile("\\[ERROR\\] *($|-> \\[Help|\\[Help"
            + "|To see the full|Re-run Maven|For more information|After correcting|mvn <)");

    private final Path repository = Path.of(Builder.variable("KAON_CACHE"), "repository");
    private final Path layer = Path.of(Builder.variable("KAON_DEPENDENCIES"));
    private final Path lists = layer.resolve("modules");
    private final List<Path> modules = Folders.sourceFiles("/pom.xml").stream()
            .map(Path::getParent)
            .filter(folder -> !("/" + Folders.inSource(folder) + "/").contains("/target/"))
            .toList();

    Maven() throws IOException {
        removeOutput(); // a bundle has no file times, so old classes would seem up to date
    }

    void fillLayer() throws Exception {
        // Modules can only be each other's dependencies after their compile phase.
        run("--update-snapshots", "-Dmaven.main.skip=true", "compile", LIST_CLASS_PATH,
                "-DincludeScope=runtime", "-Dmdep.outputFile=" + CLASS_PATH);
        for (Path module : modules) {
            if (Files.exists(module.resolve(CLASS_PATH))) {
                String classPath = Files.readString(module.resolve(CLASS_PATH));
                List<String> needs = new ArrayList<>();
                for (String entry : classPath.split(File.pathSeparator)) {
                    if (!entry.isEmpty() && !entry.endsWith(".pom") && !entry.endsWith(".xml")) {
                        needs.add(Folders.inSource(keep(Path.of(entry))));
                    }
                }
                Files.createDirectories(listOf(module).getParent());
                Files.write(listOf(module), needs);
            }
        }
    }

    private Path listOf(Path module) {
        return lists.resolve(Folders.inSource(module)).resolve(CLASS_PATH);
    }

    private Path keep(Path entry) throws IOException {
        if (entry.startsWith(Builder.ROOT)) {
            return entry;
        }
        Path name =
                entry.startsWith(repository) ? repository.relativize(entry) : entry.getFileName();
        Path copy = layer.resolve("jars").resolve(name);
        if (Files.notExists(copy)) {
            Files.createDirectories(copy.getParent());
            Files.copy(entry, copy);
        }
        return copy;
    }

    List<Unit> compile() throws Exception {
        for (Path module : modules) {
            prepareSources(module.resolve("src/main/java"));
        }
        run("--no-snapshot-updates", "process-classes");

        Map<Path, Path> jars = new LinkedHashMap<>(); // by the folder of classes
        for (Path module : modules) {
            Path classes = module.resolve("target/classes");
            if (Files.isDirectory(classes)) {
                jars.put(classes, Jars.pack(classes, "module-" + jars.size() + ".jar"));
            }
        }
        List<Unit> units = new ArrayList<>();
        for (Path module : modules) {
            Path jar = jars.get(module.resolve("target/classes"));
            if (jar != null && Files.exists(listOf(module))) {
                units.add(new Unit(jar, Files.readAllLines(listOf(module)).stream()
                        .map(Builder.ROOT::resolve)
                        .map(entry -> jars.getOrDefault(entry, entry))
                        .toList()));
            }
        }
        removeOutput();
        if (units.isEmpty()) {
            throw new Failure("Maven left no classes in target/classes");
        }
        return units;
    }

    private void removeOutput() throws IOException {
        for (Path module : modules) {
            Folders.remove(module.resolve("target"));
        }
    }

    /** No registry has the package kaon, so a module that uses it gets its sources. */
    private static void prepareSources(Path folder) throws IOException {
        boolean usesOurTypes = false;
        for (Path source : Folders.files(folder, ".java")) {
            Sources.dropByteOrderMark(source);
            usesOurTypes |= USES_OUR_TYPES.matcher(Files.readString(source, ISO_8859_1)).find();
        }
        if (usesOurTypes) {
            Path ours = Path.of(Builder.variable("KAON_RUNTIME"), "starter/kaon");
            Path copy = Files.createDirectories(folder.resolve("kaon"));
            for (Path source : Folders.files(ours, ".java")) {
                Files.write(copy.resolve(source.getFileName()), Files.readAllBytes(source));
            }
        }
    }

    private void run(String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of("mvn", "--batch-mode", "-Dstyle.color=never",
                "-Dmaven.repo.local=" + repository,
                // Two builds may share the repository.
                "-Daether.syncContext.named.factory=file-lock",
                "-Daether.syncContext.named.nameMapper=file-gav"));
        command.addAll(MachineSettings.mavenArguments());
        command.addAll(List.of(arguments));

        ProcessBuilder maven = new ProcessBuilder(command).redirectErrorStream(true);
        maven.environment().remove("MAVEN_ARGS"); // passed above, since Maven 3.8 ignores it
        maven.environment().put("JAVA_HOME", Builder.JAVA_HOME.toString());
        maven.environment().put("MAVEN_OPTS", String.join(" ", MachineSettings.jvmOptions()));
        Process process = maven.start();
        try (BufferedReader output = process.inputReader()) {
            output.lines().forEach(Maven::relay);
        }
        if (process.waitFor() != 0) {
            throw new Failure("");
        }
    }

    private static void relay(String line) {
        String plain = line.replaceAll("\u001b\\[[0-9;]*m", "").replace(Builder.ROOT + "/", "");
        if (!plain.isBlank() && !plain.startsWith("[INFO] Downloading from")
                && !ADVICE.matcher(plain).lookingAt()) {
            System.out.println(plain);
        }
    }
}

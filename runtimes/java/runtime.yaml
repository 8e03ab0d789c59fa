apiVersion: kaon/v1
kind: Runtime
metadata:
  name: java
spec:
  extensions: [.java, .jar]
  markers: [pom.xml]
  styles: [event]
  concurrency: 64
  pool: {min: 1, max: 8}
  run:
    image: eclipse-temurin:21-jdk-noble
    command:
      - java
      # The sandbox shows no cgroup, so the JVM is told its share.
      - "-XX:MaxRAM={memory}"
      - "-XX:ActiveProcessorCount={cpus}"
      - -XX:MaxRAMPercentage=70
      - -XX:+UseSerialGC
      - -Xss512k
      - -XX:-UsePerfData
      - -XX:-OmitStackTraceInFastThrow
      - "-XX:SharedArchiveFile={function}/.kaon/classes.jsa"
      - -Xlog:cds*=off
      - -Dfile.encoding=UTF-8
      - -jar
      - .kaon/function.jar
    package: default-jdk-headless
    files: java
    paths: ["/etc/java-*", /etc/java, /etc/pki/java, conf, release]
  build:
    image: maven:3-eclipse-temurin-21
    ignore: {pom.xml: [/target/, "/*/target/"]}
    tools:
      - {program: mvn, package: maven, when: [pom.xml], paths: [boot, conf, /etc/maven]}
    inherit:
      variables: [MAVEN_OPTS, MAVEN_ARGS]
      files: [~/.m2/settings.xml, ~/.m2/settings-security.xml]
    dependencies:
      when: [pom.xml]
      files: ["*pom.xml", ".mvn/*", "*.jar"]
      folder: .dependencies
      command: [sh, "{runtime}/build.sh", dependencies]
    compile:
      when: ["*.java", "*.jar", pom.xml]
      command: [sh, "{runtime}/build.sh", compile]

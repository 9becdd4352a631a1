# Fills Maven's local repository with what a small JUnit 5 project needs, so
# that tests do not wait on downloads. Their pom.xml files name these versions.
mkdir -p "$TOOLS/maven/src/test/java"
cd "$TOOLS/maven"
cat >pom.xml <<'POM'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release><project.build.sourceEncoding>UTF-8</project.build.sourceEncoding></properties>
  <dependencies>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version><scope>test</scope></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
  </plugins></build>
</project>
POM
echo 'class WarmTest { @org.junit.jupiter.api.Test void runs() {} }' >src/test/java/WarmTest.java
mvn -B -q test

# It runs on the JDK that Maven does. Test projects take JUnit from Maven's local repository.
conda gradle --no-deps gradle=9
ln -sf "$TOOLS/gradle/bin/gradle" "$TOOLS/bin/"
for artifact in jupiter:junit-jupiter:5.10.2 platform:junit-platform-launcher:1.10.2; do
  mvn -B -q dependency:get -Dartifact="org.junit.$artifact"
done

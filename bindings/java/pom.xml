<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>kerf</groupId>
  <artifactId>kerf</artifactId>
  <version>0.1.0</version>
  <name>Kerf</name>
  <description>Opens, cuts and runs ONNX models</description>
  <licenses>
    <license>
      <name>MIT</name>
    </license>
  </licenses>

  <properties>
    <kerf.root>${project.basedir}/../..</kerf.root>
    <!-- The library that the jar carries, as an absolute path, and the platform that it is for. -->
    <kerf.native>${kerf.root}/build/dev/bindings/java/${kerf.library}</kerf.native>
    <kerf.platform>${kerf.system}-${kerf.processor}</kerf.platform>
    <!-- Where the jar and all else is written. -->
    <kerf.output>${kerf.root}/build/java</kerf.output>

    <kerf.system>linux</kerf.system>
    <kerf.processor>${os.arch}</kerf.processor>
    <kerf.library>libkerf_jni.so</kerf.library>
    <maven.compiler.release>8</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2020-01-01T00:00:00Z</project.build.outputTimestamp>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${kerf.output}</directory>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${kerf.root}</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>copy-native-library</id>
            <phase>process-classes</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <property name="natives" value="${project.build.outputDirectory}/kerf/native"/>
                <delete dir="${natives}"/>
                <copy file="${kerf.native}" tofile="${natives}/${kerf.platform}/${kerf.library}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <compilerArgs>
            <!-- Newer JDKs object to Java 8, which Android needs. -->
            <arg>-Xlint:all,-options</arg>
            <arg>-Xdoclint:all,-missing</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <!-- The heap is resident from the start, so that the leak test sees only native memory. -->
          <argLine>-Xcheck:jni -Xms96m -Xmx96m -XX:+AlwaysPreTouch -XX:+UseSerialGC -XX:TieredStopAtLevel=1</argLine>
          <failIfNoTests>true</failIfNoTests>
          <systemPropertyVariables>
            <kerf.root>${kerf.root}</kerf.root>
            <kerf.version>${project.version}</kerf.version>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <addMavenDescriptor>false</addMavenDescriptor>
            <manifestEntries>
              <Automatic-Module-Name>kerf</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>amd64</id>
      <activation>
        <os>
          <arch>amd64</arch>
        </os>
      </activation>
      <properties>
        <kerf.processor>x86_64</kerf.processor>
      </properties>
    </profile>
    <profile>
      <id>macos</id>
      <activation>
        <os>
          <family>mac</family>
        </os>
      </activation>
      <properties>
        <kerf.system>macos</kerf.system>
        <kerf.library>libkerf_jni.dylib</kerf.library>
      </properties>
    </profile>
    <profile>
      <id>lint</id>
      <build>
        <defaultGoal>test-compile checkstyle:check animal-sniffer:check</defaultGoal>
        <plugins>
          <plugin>
            <artifactId>maven-checkstyle-plugin</artifactId>
            <version>3.6.0</version>
            <configuration>
              <configLocation>${project.basedir}/checkstyle.xml</configLocation>
              <consoleOutput>true</consoleOutput>
              <sourceDirectories>
                <directory>${project.build.sourceDirectory}</directory>
                <directory>${project.build.testSourceDirectory}</directory>
                <directory>${kerf.root}/examples</directory>
                <directory>${kerf.root}/tests/clients/java</directory>
                <directory>${kerf.root}/tests/packages</directory>
              </sourceDirectories>
            </configuration>
          </plugin>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>animal-sniffer-maven-plugin</artifactId>
            <version>1.24</version>
            <configuration>
              <signature>
                <groupId>net.sf.androidscents.signature</groupId>
                <artifactId>android-api-level-24</artifactId>
                <version>7.0_r2</version>
              </signature>
              <annotations>
                <annotation>kerf.NativeLibrary$NotOnAndroid</annotation>
              </annotations>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>

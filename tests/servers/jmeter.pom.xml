<!-- JMeter, from its makers' own jars: Debian's is from 2015, and writes other columns. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trustmon</groupId>
  <artifactId>test-jmeter</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.jmeter</groupId>
      <artifactId>ApacheJMeter_http</artifactId>
      <version>5.6.3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.jmeter</groupId>
      <artifactId>ApacheJMeter_config</artifactId>
      <version>5.6.3</version>
    </dependency>
  </dependencies>
</project>

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Spark submits a Python script to a cluster of two executor processes that listens on
// loopback alone. It uses the Spark of the interpreter that SPARK_PYTHON names.
func Spark(t testing.TB, script string, args ...string) {
	t.Helper()
	python := os.Getenv("SPARK_PYTHON")
	if python == "" {
		missing(t, `SPARK_PYTHON does not name a Python with pyspark; eval "$(.ci/spark)" installs one`)
	}
	homes, _ := filepath.Glob(filepath.Join(filepath.Dir(python), "..", "lib", "python3*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		t.Fatalf("%s has no pyspark", python)
	}
	// The executors' folders go under Spark's home, so that is a new one.
	home := t.TempDir()
	for _, name := range []string{"bin", "jars", "python"} {
		if err := os.Symlink(filepath.Join(homes[0], name), filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
	}
	const quickStart = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	words := []string{"--master", "local-cluster[2,1,1024]", "--driver-java-options", quickStart}
	for _, setting := range []string{
		"spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1", "spark.ui.enabled=false", "spark.master.rest.enabled=false",
		"spark.executor.extraJavaOptions=" + quickStart, "spark.sql.warehouse.dir=" + filepath.Join(home, "warehouse"), "spark.log.level=WARN",
	} {
		words = append(words, "--conf", setting)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(home, "bin", "spark-submit"), append(append(words, script), args...)...)
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.13", "SPARK_LOCAL_DIRS="+home,
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "PYSPARK_PYTHON="+python, "PYTHONDONTWRITEBYTECODE=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out[max(len(out)-20_000, 0):])
	}
}

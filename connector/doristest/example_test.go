package doristest_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/doris-etl/doris-etl/connector/doristest"
)

// A client that retries under a new label counts its page views twice. Its
// visitors, being a set, come to no harm.
func Example() {
	cluster, err := doristest.Start(doristest.Options{User: "etl", Password: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	err = cluster.Exec(`
		CREATE DATABASE dw;
		CREATE TABLE dw.pages (page VARCHAR(64), visitors BITMAP BITMAP_UNION, views BIGINT SUM)
		AGGREGATE KEY(page) DISTRIBUTED BY HASH(page) PROPERTIES ("replication_num" = "1")`)
	if err != nil {
		panic(err)
	}

	for _, label := range []string{"monday", "monday", "monday_retry"} {
		body := strings.NewReader("/home\t7\t2\n/home\t8\t1\n")
		req, _ := http.NewRequest(http.MethodPut, cluster.URL()+"/api/dw/pages/_stream_load", body)
		req.SetBasicAuth("etl", "secret")
		req.Header.Set("Expect", "100-continue")
		req.Header.Set("label", label)
		req.Header.Set("columns", "page, id, views, visitors=to_bitmap(id)")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			panic(err)
		}
		var reply struct{ Status string }
		if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
			panic(err)
		}
		resp.Body.Close()

		result, err := cluster.Query("SELECT page, bitmap_count(visitors), views FROM dw.pages")
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Rows, reply.Status)
	}
	fmt.Println("violations:", cluster.Violations())
	// Output:
	// [[/home 2 3]] Success
	// [[/home 2 3]] Label Already Exists
	// [[/home 2 6]] Success
	// violations: []
}

// The reply to a statement is lost after it took effect. The client cannot tell,
// so only its label keeps the retry from counting twice.
func ExampleCluster_Inject() {
	cluster, err := doristest.Start(doristest.Options{InProcess: true})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	err = cluster.Exec(`
		CREATE DATABASE dw;
		CREATE TABLE dw.pages (page VARCHAR(64), views BIGINT SUM) PROPERTIES ("replication_num" = "1")`)
	if err != nil {
		panic(err)
	}

	config := mysql.NewConfig()
	config.User, config.Addr, config.DialFunc, config.Logger = "root", cluster.MySQLAddr(), cluster.Dial, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		panic(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	insert := func() {
		_, err := db.Exec("INSERT INTO dw.pages WITH LABEL monday VALUES ('/home', 3)")
		result, _ := cluster.Query("SELECT views FROM dw.pages")
		fmt.Println(result.Rows, "failed:", err != nil)
	}

	cluster.Inject(doristest.Fault{At: doristest.AfterCommit})
	insert()
	insert()
	cluster.Advance(13 * time.Hour) // and Doris has forgotten the label
	insert()
	// Output:
	// [[3]] failed: true
	// [[3]] failed: true
	// [[6]] failed: false
}

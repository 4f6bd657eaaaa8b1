"""Spark uses the REST catalog of `sinter serve`, and the CLI opens the same tables directly."""

from bench.spark import attach_catalog
from servers.sinter import serving


def test_spark_creates_evolves_and_replaces(jvm, tmp_path):
    with serving(tmp_path, "--paused") as server:
        spark, rest = jvm.newSession(), {"type": "rest", "uri": f"{server.url}/iceberg"}
        signing = {
            "rest.auth.type": "sigv4",
            "rest.signing-name": "osstables",
            "rest.signing-region": "local",
            "rest.access-key-id": server.key_id,
            "rest.secret-access-key": server.secret,
            "warehouse": "acs:osstables:local:000000000000:bucket/default",
        }
        attach_catalog(spark, "served", rest | {"credential": server.key})
        attach_catalog(spark, "signed", rest | signing)

        def rows(name):
            return sorted(map(tuple, spark.table(name).collect()))

        spark.sql("CREATE NAMESPACE signed.db.`a b`")
        spark.sql("CREATE TABLE signed.db.`a b`.t USING iceberg AS SELECT 1 id")
        spark.sql("ALTER TABLE served.db.`a b`.t RENAME TO db.t")
        spark.sql("ALTER TABLE served.db.t ADD COLUMN note string")
        spark.sql("ALTER TABLE served.db.t ADD PARTITION FIELD bucket(2, id)")
        spark.sql("ALTER TABLE served.db.t WRITE LOCALLY ORDERED BY note")
        spark.sql("ALTER TABLE served.db.t SET TBLPROPERTIES ('format-version' = '3')")
        spark.sql("INSERT INTO served.db.t VALUES (2, 'b')")
        assert server.cli.json("compact", "db.t", "--all-files")["rows"] == 2
        spark.sql("CREATE VIEW served.db.v AS SELECT id FROM served.db.t")
        spark.sql("CREATE OR REPLACE VIEW served.db.v AS SELECT id, note FROM served.db.t")
        assert rows("signed.db.v") == [(1, None), (2, "b")]

        spark.sql("REPLACE TABLE served.db.t USING iceberg PARTITIONED BY (id) AS SELECT 3 id, 'c' other")
        assert rows("served.db.t") == [(3, "c")]
        assert [table["name"] for table in server.cli.json("tables")] == ["t"]
        server.cli("check", "db.t", "--deep")

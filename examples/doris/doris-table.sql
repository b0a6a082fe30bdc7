CREATE TABLE products (
  id BIGINT NOT NULL,
  name VARCHAR(40),
  price DECIMAL(8, 2),
  embedding ARRAY<FLOAT> NOT NULL,
  INDEX by_embedding (embedding) USING ANN PROPERTIES ("index_type" = "ivf", "metric_type" = "l2_distance", "dim" = "4", "nlist" = "2")
)
DUPLICATE KEY (id)
DISTRIBUTED BY HASH (id) BUCKETS 2
PROPERTIES ("replication_num" = "1");

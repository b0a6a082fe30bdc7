CREATE TABLE products (
  id BIGINT NOT NULL,
  name VARCHAR(40),
  price DECIMAL(8, 2),
  embedding VECTOR<FLOAT, 4> NOT NULL,
  PRIMARY KEY (id)
)
PROPERTIES (
  "bucket" = "2",
  "deletion-vectors.enabled" = "true",
  "pk-vector.index.columns" = "embedding",
  "fields.embedding.pk-vector.index.type" = "ivf-rq",
  "fields.embedding.pk-vector.distance.metric" = "l2"
);

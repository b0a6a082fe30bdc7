# The pods also need a Secret named grebe, with GREBE_CLUSTER_SECRET and GREBE_ADMIN_PASSWORD.
apiVersion: v1
kind: ConfigMap
metadata:
  name: grebe
data:
  GREBE_WAREHOUSE: s3://my-bucket/warehouse
  GREBE_HOST: 0.0.0.0
  AWS_REGION: us-east-1
---
# Bind this to a role that may use the bucket, or add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to the Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: grebe

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [settings.yaml, backend.yaml, frontend.yaml]
images:
  # Where you pushed the image.
  - name: grebe
    newName: registry.example.com/grebe
    newTag: 0.1.0

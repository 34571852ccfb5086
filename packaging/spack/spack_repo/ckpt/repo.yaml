repo:
  namespace: ckpt
  api: v2.0

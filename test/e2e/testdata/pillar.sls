kubernetes:
  master:
    enabled: true
    apiserver:
      address: k8s.example.test
      secure_port: 6443
    admin:
      username: admin
      password: hush-password
    etcd:
      members:
        - {name: ctl01, host: 192.0.2.11}
    token:
      admin: hush-admin
      controller_manager: hush-manager
      dns: hush-dns
      kube_proxy: hush-proxy
      kubelet: hush-kubelet
      scheduler: hush-scheduler
    version: v1.31.2

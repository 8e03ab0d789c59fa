units = ['contract', 'etcd', 'model']

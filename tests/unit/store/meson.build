units = ['contract', 'etcd', 'model', 'sqlite']

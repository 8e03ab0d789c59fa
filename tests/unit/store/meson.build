units = ['contract', 'etcd']

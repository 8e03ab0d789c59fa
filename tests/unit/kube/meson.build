units = ['kube', 'pod_spec']

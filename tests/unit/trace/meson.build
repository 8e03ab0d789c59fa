units = ['context']

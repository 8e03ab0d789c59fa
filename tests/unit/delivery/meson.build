units = ['envelope']

units = ['client', 'follower', 'leadership', 'lookup']

# The settings of kaon.service: `man kaon-settings` lists them all.
# `sudo systemctl reload kaon` applies a change, and `systemctl status kaon` says if it was refused.

# memoryBudget: 4Gi
# maxBody: 32Mi
# network: private
# logFormat: json

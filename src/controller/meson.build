sources = files(

)
uses = [base, http, model, bundle, store, client]

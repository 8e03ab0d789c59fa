sources = files(

)
uses = [base, http, model, client]

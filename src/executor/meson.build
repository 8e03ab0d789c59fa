sources = files(

)
uses = [base, http, model, bundle, client, sandbox, libm]

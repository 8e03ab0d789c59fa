sources = files(

)
uses = [base, model, bundle, client, controller, router, executor, supervisor]

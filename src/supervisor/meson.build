sources = files(

)
uses = [base, model, sandbox]

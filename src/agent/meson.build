sources = files(

)
uses = [base, bundle, sandbox]

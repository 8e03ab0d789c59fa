sources = files(

)
uses = [base, model, curl]

sources = files(

)
uses = [base, sqlite]

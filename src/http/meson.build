sources = files(

)
uses = [base, llhttp]

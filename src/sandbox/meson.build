sources = files(

)
uses = [base, seccomp]

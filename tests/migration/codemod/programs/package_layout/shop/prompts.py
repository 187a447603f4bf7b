from langchain.prompts import PromptTemplate

DESCRIBE = PromptTemplate.from_template("Describe {item} for {season}.").partial(season="spring")

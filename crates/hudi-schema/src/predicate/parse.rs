//! From a filter's text to its tree.

use std::str::FromStr;

use hudi_error::{Error, Result};

use super::tokens::{Token, invalid, tokenize};
use super::{Comparison, Expr, Operand, Predicate};

const MAX_DEPTH: usize = 64;

impl FromStr for Predicate {
    type Err = Error;

    fn from_str(filter: &str) -> Result<Self> {
        let mut parser = Parser { filter, tokens: tokenize(filter)?, next: 0 };
        let expr = parser.any(0)?;
        if parser.next < parser.tokens.len() { Err(parser.expected("AND or OR")) } else { Ok(Self(expr)) }
    }
}

struct Parser<'a> {
    filter: &'a str,
    tokens: Vec<(usize, Token)>,
    next: usize,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Expr> {
        self.separated("or", |parser| parser.separated("and", |parser| parser.term(depth)).map(Expr::All))
            .map(Expr::Any)
    }

    fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn term(&mut self, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(Error::invalid_input(format!("the filter nests more than {MAX_DEPTH} deep")));
        }
        if self.eat("not") {
            return Ok(negated(true, self.term(depth + 1)?));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            return self.require(")").map(|()| inner);
        }
        let left = self.operand()?;
        if self.eat("is") {
            let not = self.eat("not");
            return self.require("null").map(|()| negated(not, Expr::IsNull(left)));
        }
        let not = self.eat("not");
        Ok(negated(not, self.test(&left)?))
    }

    fn test(&mut self, left: &Operand) -> Result<Expr> {
        use Comparison::{Eq, Ge, Gt, Le, Like, Lt, Ne};
        let compare = |comparison, right| Expr::Compare(left.clone(), comparison, right);
        if self.eat("in") {
            self.require("(")?;
            let options = self.separated(",", |parser| Ok(compare(Eq, parser.operand()?)))?;
            return self.require(")").map(|()| Expr::Any(options));
        }
        if self.eat("between") {
            let low = compare(Ge, self.operand()?);
            self.require("and")?;
            return Ok(Expr::All(vec![low, compare(Le, self.operand()?)]));
        }
        let signs = [
            ("=", Eq),
            ("==", Eq),
            ("<>", Ne),
            ("!=", Ne),
            ("<", Lt),
            ("<=", Le),
            (">", Gt),
            (">=", Ge),
            ("like", Like),
        ];
        Ok(match signs.into_iter().find(|(sign, _)| self.eat(sign)) {
            Some((_, comparison)) => compare(comparison, self.operand()?),
            None => compare(Eq, Operand::Boolean(true)),
        })
    }

    fn operand(&mut self) -> Result<Operand> {
        let is_typed_text = matches!(self.tokens.get(self.next + 1), Some((_, Token::Text(_))));
        if is_typed_text && !self.eat("date") {
            self.eat("timestamp");
        }
        let operand = match self.tokens.get(self.next).map(|(_, token)| token.clone()) {
            Some(Token::Text(text)) => Operand::Text(text),
            Some(Token::Number(number)) => Operand::Number(number),
            Some(Token::QuotedName(name)) => Operand::Column(name),
            Some(Token::Word(word)) => match word.to_lowercase().as_str() {
                "true" => Operand::Boolean(true),
                "false" => Operand::Boolean(false),
                "null" => Operand::Null,
                _ => Operand::Column(word),
            },
            _ => return Err(self.expected("a column or a value")),
        };
        self.next += 1;
        Ok(operand)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let found = match self.tokens.get(self.next) {
            Some((_, Token::Word(word))) => word.eq_ignore_ascii_case(wanted),
            Some((_, Token::Sign(sign))) => *sign == wanted,
            _ => false,
        };
        self.next += usize::from(found);
        found
    }

    fn require(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{}`", wanted.to_uppercase()))) }
    }

    fn expected(&self, what: &str) -> Error {
        invalid(self.filter, self.tokens.get(self.next).map_or(self.filter.len(), |(offset, _)| *offset), what)
    }
}

fn negated(not: bool, expr: Expr) -> Expr {
    if not { Expr::Not(Box::new(expr)) } else { expr }
}
